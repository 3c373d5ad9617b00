"""A labelling project: recordings as vectors, a person's answers, and the head fitted to them."""

from soundscene.project.project import Project, open_project
from soundscene.project.questions import Question

__all__ = ["Project", "Question", "open_project"]
