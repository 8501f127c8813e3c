"""Run a study's cells, going on past any that fail."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from morphlm.comparing import load_results
from morphlm.config import StudyOptions
from morphlm.pretraining import run
from morphlm.resolving import resolve
from morphlm.run_folder import locked
from morphlm.studies.plan import Arm, Plan, Section, make_plan, slug
from morphlm.studies.report import write_report
from morphlm.studies.workbench import Workbench, study_gold
from morphlm_evaluation.comparison import compare_results
from morphlm_tokenizers.errors import InputError, TrainingError
from morphlm_tokenizers.folders import write_json, write_manifest
from morphlm_tokenizers.methods import LEAVE_AS_IS, METHODS

Facts = dict[str, Any]
log = logging.getLogger("morphlm")


@dataclass
class _Progress:
    total: int
    done: int = 0
    failures: list[dict[str, str]] = field(default_factory=list)

    def attempt(self, name: str, work: Callable[[], Facts]) -> Facts | None:
        self.done += 1
        log.info(f"[{self.done}/{self.total}] {name}")
        try:
            return work()
        except Exception as error:
            log.error(f"{name} failed: {error}", exc_info=not isinstance(error, InputError | TrainingError))
            self.failures.append({"cell": name, "error": str(error)})
            return None


def study(config: str | Path, **options: Any) -> dict[str, Any]:
    """Run a study file or a shipped study. Takes the flags of `morphlm study`; returns what `results.json` holds.

    Finished cells are not run again. Failed ones are listed under `failures`.
    """
    plan = make_plan(config, resolve(StudyOptions, None, options))
    benches = [_workbench(plan, section) for section in plan.sections]
    progress = _Progress(sum(_cells(plan, section) for section in plan.sections))
    with locked(plan.folder, "study"):
        write_manifest(plan.folder, "study", {})
        corpora = [_run_section(plan, section, benches.pop(0), progress) for section in plan.sections]
        results = {"title": plan.file.title, "corpora": corpora, "failures": progress.failures}
        write_json(plan.folder / "results.json", results)
        return results | {"report": str(write_report(results, plan.folder))}


def _workbench(plan: Plan, section: Section) -> Workbench:
    choosing = not plan.file.pretrain and len({arm.family for arm in section.arms}) < len(section.arms)
    gold = study_gold(section.config, choosing)
    bench = Workbench(section.config, plan.folder / "tokenizers", gold, needs_text=plan.file.pretrain)
    _ = bench.text  # a bad corpus or gold file stops the study before any training
    return bench


def _sources(plan: Plan, section: Section) -> list[str]:
    return section.config.corpus if plan.file.by_source and len(section.config.corpus) > 1 else []


def _cells(plan: Plan, section: Section) -> int:
    trained = {arm.family for arm in section.arms if arm.config.tokenizer in METHODS}
    runs = sum(arm.config.tokenizer != LEAVE_AS_IS for arm in section.arms) * len(plan.file.seeds) * plan.file.pretrain
    return len(section.arms) + runs + len(trained) * len(_sources(plan, section))


def _run_section(plan: Plan, section: Section, bench: Workbench, progress: _Progress) -> Facts:
    built = []
    with bench.training_ahead(section.arms):
        for arm in section.arms:
            if facts := progress.attempt(f"{section.name}: tokenizer {arm.name}", partial(bench.describe, arm)):
                built.append((arm, facts))
    best = {arm.family: arm for arm, _ in sorted(built, key=lambda pair: pair[1].get("dev_f_measure", 0))}
    chosen = [arm for arm, _ in built if best[arm.family] is arm]
    result = {
        "name": section.name,
        "tokenizers": [
            facts | {"chosen": "dev_f_measure" not in facts or best[arm.family] is arm} for arm, facts in built
        ],
        "gold_note": bench.gold and bench.gold.note,
        "by_source": _by_source(_sources(plan, section), chosen, bench, progress),
    }
    return result | (_pretrain(plan, section, built, progress) if plan.file.pretrain else {})


def _by_source(sources: list[str], arms: list[Arm], bench: Workbench, progress: _Progress) -> list[Facts]:
    scored = []
    for source in sources:
        alone = Workbench(replace(bench.config, corpus=[source]), bench.folder, bench.gold, needs_text=True)
        for arm in (arm for arm in arms if arm.config.tokenizer in METHODS):
            if facts := progress.attempt(f"{source}: tokenizer {arm.name}", partial(alone.describe, arm)):
                scored.append(facts | {"corpus": source})
    return scored


def _pretrain(plan: Plan, section: Section, built: list[tuple[Arm, Facts]], progress: _Progress) -> Facts:
    runs: list[Facts] = []
    for seed, (arm, facts) in product(plan.file.seeds, built):
        if arm.config.tokenizer == LEAVE_AS_IS:
            continue
        folder = plan.folder / "runs" / slug(section.name) / f"{slug(arm.name)}-seed{seed}"
        config = replace(arm.config, tokenizer=facts["source"], seed=seed, output_dir=str(folder))
        if progress.attempt(f"{section.name}: pretraining {arm.name}, seed {seed}", partial(run, config)):
            runs.append({"name": arm.name, "seed": seed, "folder": str(folder)})
    if not runs:
        return {}
    loaded = load_results([cell["folder"] for cell in runs])
    named = [replace(result, name=cell["name"]) for result, cell in zip(loaded, runs, strict=True)]
    return {"runs": runs, "comparison": compare_results(named)}
