"""The packet track: its tasks, baselines, scores and leaderboard entries."""

from tebench.ntt.track.batch import Batch
from tebench.ntt.track.predictor import Predictor
from tebench.ntt.track.questions import Questions
from tebench.ntt.track.scoring import evaluate, score
from tebench.ntt.track.tasks import TASKS

__all__ = ["TASKS", "Batch", "Predictor", "Questions", "evaluate", "score"]
