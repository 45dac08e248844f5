"""Loudness scaling from a posterior over the listener's boundaries. See docs/loudness-bayes.md."""

from tonebox.loudness.bayes.fit import BayesFit
from tonebox.loudness.bayes.population import Population
from tonebox.loudness.bayes.procedure import BayesProcedure

__all__ = ["BayesFit", "BayesProcedure", "Population"]
