"""`sage-train --local` without any hook: OpenRLHF's own update, with only the devices and the engine replaced."""

from contextlib import nullcontext
from unittest import mock

from sage_ext.train import main

with mock.patch("sage_ext.launch._hooks", lambda *_: nullcontext()):
    main()
