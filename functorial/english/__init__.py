"""English: a trained parser, whose dependencies give the diagram.

text ─tokens→ words ─parser→ Sentence ─syntax.dependencies→ Parse
"""

import os

from functorial.english.grammar import English

# ONNX Runtime reads this once, as it loads, and otherwise reports to Microsoft and stores an
# identifier of the machine. Only modules that load after this line import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["English"]
