import subprocess
import sys

SCRIPT = """
from fastnn.cli import main, rules

class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt

rules.command.callback = lambda **_: bool(Interrupted())
main(["rules"])
"""


def test_ctrl_c_inside_a_finaliser_still_ends_the_command():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")
