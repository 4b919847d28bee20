"""Tasks that train a functor, as scikit-learn estimators."""

from functorial.learn.distributed import parse_all
from functorial.learn.examples import Example
from functorial.learn.saving.folder import load
from functorial.learn.task import Task
from functorial.learn.tasks.answering import QuestionAnswering
from functorial.learn.tasks.classifier import Classifier
from functorial.learn.tasks.discoword import DisCoWord
from functorial.learn.tasks.language import LanguageModel
from functorial.learn.tasks.missing import MissingWord
from functorial.learn.tasks.regressor import Regressor
from functorial.learn.training.parsed import ParsedCorpus
from functorial.learn.training.spsa import SPSA

__all__ = [
    "SPSA",
    "Classifier",
    "DisCoWord",
    "Example",
    "LanguageModel",
    "MissingWord",
    "ParsedCorpus",
    "QuestionAnswering",
    "Regressor",
    "Task",
    "load",
    "parse_all",
]
