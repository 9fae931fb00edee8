"""Stands in for flash-attn under --local: the padding helpers that OpenRLHF takes from it, and no kernel."""
