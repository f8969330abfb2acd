"""Work that runs a model goes to the gpu queue, and the rest to cpu."""

from evalplatform.jobs.kinds import job_kind
from evalplatform.jobs.models import Queue
from evalplatform.modelling import definitions, generating, panels, scoring, style, training
from evalplatform.modelling.documents import aligning, importing, planners

job_kind("import-definitions", Queue.CPU, panels.data_panel)(definitions.import_definitions)
job_kind("attach-support", Queue.CPU, panels.data_panel)(definitions.attach_support)
job_kind("import-style", Queue.CPU, panels.data_panel)(style.import_style)
job_kind("import-documents", Queue.CPU, panels.data_panel)(importing.import_documents)
job_kind("align", Queue.GPU, panels.data_panel)(aligning.align)
job_kind("evaluate-planner", Queue.GPU, panels.planner_panel)(planners.evaluate_planner)
job_kind("train", Queue.GPU, panels.training_panel)(training.train)
job_kind("generate", Queue.GPU, panels.generation_panel)(generating.generate)
job_kind("generate-remote", Queue.CPU, panels.generation_panel)(generating.generate)
job_kind("score", Queue.CPU, panels.scoring_panel)(scoring.score_systems)
job_kind("score-with-models", Queue.GPU, panels.scoring_panel)(scoring.score_systems)
