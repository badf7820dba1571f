"""The other programs, each with its defaults, one thread and the preparation that it needs."""

import logging
from typing import Any

import pandas as pd

from bench.fitting.catalogue import REGRESSION
from bench.fitting.scoring import Answers
from bench.fitting.tables import Split

# A gap in a column of categories is a category of its own.
MISSING = "(missing)"


def categories(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def inputs(split: Split, fill: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The train and test inputs. `fill` puts the median in a number's gaps, and flags them."""
    train, test = (frame.drop(columns=split.target) for frame in (split.train, split.test))
    named = categories(train)
    for name in list(train):
        median, has_gaps = None if name in named else train[name].median(), train[name].hasnans
        for frame in (train, test):
            if name in named:
                frame[name] = frame[name].fillna(MISSING).astype(object)
            elif fill:
                if has_gaps:
                    frame[f"{name} missing"] = frame[name].isna().astype(float)
                frame[name] = frame[name].fillna(median)
    return train, test


def _answer(model: Any, split: Split, train: Any, test: Any, **fitting: Any) -> Answers:
    model.fit(train, split.train[split.target].to_numpy(), **fitting)
    if split.task == REGRESSION:
        return Answers(model.predict(test))
    return Answers(pd.DataFrame(model.predict_proba(test), columns=list(model.classes_)))


def _on_scaled_inputs(model: Any, split: Split) -> Answers:
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    train, test = inputs(split, fill=True)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((one_hot, categories(train)), remainder=StandardScaler())
    return _answer(make_pipeline(encoder, model), split, train, test)


def catboost(split: Split) -> Answers:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostRegressor if split.task == REGRESSION else CatBoostClassifier
    train, test = inputs(split, fill=False)
    model = kind(thread_count=1, verbose=False, allow_writing_files=False)
    return _answer(model, split, train, test, cat_features=categories(train))


def lightgbm(split: Split) -> Answers:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if split.task == REGRESSION else LGBMClassifier
    train, test = inputs(split, fill=False)
    for name in categories(train):
        train[name] = train[name].astype("category")
        known = train[name].cat.categories
        test[name] = pd.Categorical(test[name].where(test[name].isin(known)), known)
    return _answer(kind(n_jobs=1, verbose=-1), split, train, test)


def realmlp(split: Split, **settings: Any) -> Answers:
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    kind = RealMLP_TD_Regressor if split.task == REGRESSION else RealMLP_TD_Classifier
    train, test = inputs(split, fill=True)
    model = kind(n_threads=1, device="cpu", random_state=0, **settings)
    return _answer(model, split, train, test, cat_col_names=categories(train))


def realmlp_for_log_loss(split: Split) -> Answers:
    """RealMLP's defaults aim at accuracy. These are its authors' settings for probabilities."""
    return realmlp(split, val_metric_name="cross_entropy", use_ls=False)


def mlp(split: Split) -> Answers:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.preprocessing import StandardScaler

    if split.task != REGRESSION:
        return _on_scaled_inputs(MLPClassifier(max_iter=1000, random_state=0), split)
    network = MLPRegressor(max_iter=1000, random_state=0)
    model = TransformedTargetRegressor(network, transformer=StandardScaler())
    return _on_scaled_inputs(model, split)


def linear(split: Split) -> Answers:
    import numpy as np
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV

    penalties = np.logspace(-4, 4, 17)
    if split.task == REGRESSION:
        return _on_scaled_inputs(RidgeCV(alphas=penalties), split)
    model = LogisticRegressionCV(Cs=penalties, scoring="neg_log_loss", max_iter=1000)
    return _on_scaled_inputs(model, split)


def logistic(split: Split) -> Answers:
    from sklearn.linear_model import LogisticRegression

    return _on_scaled_inputs(LogisticRegression(max_iter=1000), split)
