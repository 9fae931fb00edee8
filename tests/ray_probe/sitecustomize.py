"""In every Python process of the probe, `requests` writes down what it is asked to send, and sends nothing."""

import os
import sys


def note(line):
    with open(os.environ["PROBE_RECORD"], "a") as record:  # noqa: PTH123
        print(line, file=record)


def record_request(_session, request, **_):
    note(f"request {request.url}")
    raise requests.ConnectionError


try:
    import requests

    requests.Session.send = record_request
    note(f"recording {sys.orig_argv}")
except BaseException:
    os._exit(1)  # Python would carry on without the recorder
