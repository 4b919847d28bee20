"""Tasks that train a functor, as scikit-learn estimators."""

from functorial.learn.classifier import Classifier
from functorial.learn.discoword import DisCoWord
from functorial.learn.distributed import parse_all
from functorial.learn.language import LanguageModel
from functorial.learn.missing import MissingWord
from functorial.learn.regressor import Regressor
from functorial.learn.saving import load
from functorial.learn.spsa import SPSA

__all__ = [
    "SPSA",
    "Classifier",
    "DisCoWord",
    "LanguageModel",
    "MissingWord",
    "Regressor",
    "load",
    "parse_all",
]
