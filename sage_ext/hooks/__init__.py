"""Attaches guides and objectives to OpenRLHF. `script` and `release` are cheap to import; the rest needs OpenRLHF."""
