"""A labelling project: recordings as vectors, a person's answers, and the head fitted to them."""

from soundscene.project.project import Project, open_project
from soundscene.project.results import Progress, Question, SceneProgress, SpotCheck

__all__ = ["Progress", "Project", "Question", "SceneProgress", "SpotCheck", "open_project"]
