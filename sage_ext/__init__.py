"""SAGE and its rivals, as hooks into OpenRLHF."""
