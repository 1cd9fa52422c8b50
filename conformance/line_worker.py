"""Runs in LINE's own environment: calls the functions that arrive on stdin, and sends back their results."""

import os
import pickle
import signal
import sys
import traceback
import urllib.request
import warnings


class _Overdue(BaseException):
    """Not an Exception, so that LINE's handlers let it through."""


def _refuse_download(*args, **kwargs):
    raise OSError("LINE may not download files during conformance tests")


def _give_up(*args):
    raise _Overdue


def _answer(request, seconds):
    signal.alarm(seconds)
    try:
        function, args, kwargs = pickle.loads(request)
        return pickle.dumps((None, function(*args, **kwargs)))
    except _Overdue:
        return pickle.dumps(("TimeoutError", f"no result within {seconds} s"))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - what LINE raises is a result to compare
        return pickle.dumps((type(error).__name__, "".join(traceback.format_exception(error, limit=-4))))
    finally:
        signal.alarm(0)


def main():
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, sys.stdin.fileno())
    os.dup2(nowhere, sys.stdout.fileno())
    urllib.request.urlopen = urllib.request.urlretrieve = urllib.request.OpenerDirector.open = (
        _refuse_download
    )
    signal.signal(signal.SIGALRM, _give_up)
    warnings.simplefilter("ignore")
    while requests.peek(1):
        answers.write(_answer(*pickle.load(requests)))
        answers.flush()


if __name__ == "__main__":
    main()
