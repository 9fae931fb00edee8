"""Studies: methods x seeds, trained, evaluated and compared."""
