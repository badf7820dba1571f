"""The counter-based generator behind initial weights and shuffles, in Python's integers."""

import numpy as np

MASK = 2**64 - 1


def mix(key, counter):
    z = (key + (counter + 1) * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


def uniform_weights(seed, trial, count):
    key = mix(mix(seed, 0), trial)
    signed = np.array([mix(key, k) for k in range(count)], np.uint64).view(np.int64)
    return (signed >> 10 | 1) * 2.0**-53


def shuffle(seed, trial, epoch, count):
    key, order = mix(mix(mix(seed, 1), trial), epoch), []
    for i in range(count):
        j = (mix(key, i) >> 32) * (i + 1) >> 32
        order.append(i)
        order[i], order[j] = order[j], i
    return order
