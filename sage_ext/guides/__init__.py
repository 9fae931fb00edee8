"""Guides: the factor q that reshapes the KL anchor from pi_ref to q * pi_ref. Pure torch."""

from sage_ext.guides.guide import Guide
from sage_ext.guides.schedule import Schedule, ScheduledGuide
from sage_ext.guides.signals import Signals

__all__ = ["Guide", "Schedule", "ScheduledGuide", "Signals"]
