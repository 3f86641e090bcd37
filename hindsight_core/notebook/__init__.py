"""Looking into memory from Jupyter. The names exported here are public."""

from hindsight_core.notebook import display as display
from hindsight_core.notebook.evaluation import Evaluation, evaluate
from hindsight_core.notebook.frames import to_dataframe

__all__ = ["Evaluation", "evaluate", "to_dataframe"]
