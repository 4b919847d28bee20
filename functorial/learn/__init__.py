"""Tasks that train a functor, as scikit-learn estimators."""

from functorial.learn.classifier import Classifier
from functorial.learn.missing import MissingWord
from functorial.learn.regressor import Regressor
from functorial.learn.saving import load

__all__ = ["Classifier", "MissingWord", "Regressor", "load"]
