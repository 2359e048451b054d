"""Writes the catalogue of models from LiteLLM's map, which is read out of its wheel.

The arguments are the wheel and the folder to write to. Each line of `models.tsv` is
`PROVIDER/MODEL`, a tab, and the JSON that `catalogue::Entry` reads.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any
from zipfile import ZipFile

Facts = dict[str, Any]

MAP = "litellm/model_prices_and_context_window_backup.json"
# LiteLLM's name for each provider that wink knows by its prefix or its host, and ours.
PROVIDERS = {
    "anthropic": "anthropic",
    "azure": "azure",
    "azure_ai": "foundry",
    "bedrock_mantle": "bedrock",
    "cerebras": "cerebras",
    "deepseek": "deepseek",
    "gemini": "gemini",
    "groq": "groq",
    "mistral": "mistral",
    "moonshot": "moonshot",
    "openai": "openai",
    "together_ai": "together",
    "vertex_ai": "vertex",
    "xai": "xai",
    "zai": "zai",
}
# Here a further slash marks a region's own entry.
REGIONAL = {"azure", "bedrock", "foundry"}
RATES = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "output": "output_cost_per_token",
}
UPLIFTS = ["regional_endpoint_uplift_multiplier", "regional_processing_uplift_multiplier_eu"]
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def rates(facts: Facts, suffix: str) -> Facts:
    """Dollars for a million tokens. A cache with no price of its own is billed as input."""
    given = {ours: facts.get(theirs + suffix) for ours, theirs in RATES.items()}
    if not given["input"] or not given["output"]:
        return {}
    return {name: round((price or given["input"]) * 1e6, 9) for name, price in given.items()}


def prices(facts: Facts) -> Facts:
    tiers = [re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key) for key in facts]
    found = [tier for tier in tiers if tier]
    base = rates(facts, "")
    # With more than two tiers, a cost is better unknown than wrong.
    if not base or len(found) > 1 or "tiered_pricing" in facts:
        return {}
    if not found:
        return base
    dearer = rates(facts, found[0][1])
    above = int(found[0][2]) * 1000
    return base | {"long_prompt": {"above": above} | dearer} if dearer else {}


def regional_prices(facts: Facts) -> Facts:
    uplift = max(facts.get(key, 1) for key in UPLIFTS)
    costs = {key: it * uplift for key, it in facts.items() if "cost" in key and type(it) is float}
    return prices(facts | costs) if uplift > 1 else {}


def claude_refusals(facts: Facts) -> tuple[list[str], list[str]]:
    thinks = facts.get("supports_adaptive_thinking")
    if not thinks and not facts.get("supports_output_config"):
        return ["effort"], []
    highest = [it for it in ("xhigh", "max") if not facts.get(f"supports_{it}_reasoning_effort")]
    own = ["temperature_with_effort"] if thinks else ["adaptive_thinking"]
    return own, ["none", "minimal", *highest]


def refusals(name: str, facts: Facts) -> tuple[list[str], list[str]]:
    """The settings, and the words for effort, that the model's server answers with an error."""
    settings: list[str] = []
    efforts = [it for it in EFFORTS if facts.get(f"supports_{it}_reasoning_effort") is False]
    if levels := facts.get("reasoning_effort_levels"):
        efforts = [it for it in EFFORTS if it not in levels]
    if "claude" in name:
        settings, efforts = claude_refusals(facts)
    elif re.match(r"(openai\.)?(gpt-|o)\d", name):
        if not facts.get("supports_reasoning"):
            settings = ["effort"]
        elif "none" in efforts or re.match(r"o\d", name):
            settings = ["temperature"]
        elif facts.get("default_reasoning_effort") == "none":
            settings = ["temperature_with_effort"]
        else:
            settings = ["temperature_by_default"]
    # Gemini ignores a temperature that it has no use for.
    flags = {} if "gemini" in name else {"temperature": "sampling_params"}
    flags["forced_tool"] = "forced_tool_use"
    flags["strict_schemas"] = "native_structured_output"
    settings += [ours for ours, flag in flags.items() if facts.get(f"supports_{flag}") is False]
    return sorted(set(settings)), efforts


def entry(name: str, facts: Facts) -> Facts:
    settings, efforts = refusals(name, facts)
    fields = {
        "window": int(facts.get("max_input_tokens") or 0),
        "max_output": int(facts.get("max_output_tokens") or 0),
        "prices": prices(facts),
        "regional_prices": regional_prices(facts),
        "refuses": settings,
        "refused_efforts": efforts,
        "retires": facts.get("deprecation_date"),
        "successor": facts.get("successor_model", "").rpartition("/")[2],
        "has_openai_path": facts.get("use_openai_responses_path"),
    }
    return {key: value for key, value in fields.items() if value}


def catalogue(models: dict[str, Facts]) -> dict[str, Facts]:
    entries = {}
    # Where a model is listed twice, the key with its provider has more, and so comes last.
    for key, facts in sorted(models.items(), key=lambda item: "/" in item[0]):
        # Vertex has a name for each maker's models, such as `vertex_ai-qwen_models`.
        theirs = facts.get("litellm_provider", "").split("-")[0]
        provider = PROVIDERS.get(theirs)
        name = key.removeprefix(theirs + "/")
        is_chat = facts.get("mode") in ("chat", "responses")
        if not provider or not is_chat or (provider in REGIONAL and "/" in name):
            continue
        # A cloud's entry often leaves out what the maker's own says.
        own = models.get(re.sub(r"^(anthropic|openai)\.|@.*", "", name), {})
        flags = {it: own[it] for it in own if it.startswith("supports_") and "claude" in name}
        flags["default_reasoning_effort"] = own.get("default_reasoning_effort")
        if provider == "bedrock" and "claude" in name:
            flags["supports_native_structured_output"] = False
        if (flags | facts).get("supports_function_calling", "gpt-oss" in name):
            entries[f"{provider}/{name}".lower()] = entry(name, flags | facts)
    return entries


def main() -> None:
    wheel, folder = Path(sys.argv[1]), Path(sys.argv[2])
    with ZipFile(wheel) as files:
        entries = catalogue(json.loads(files.read(MAP)))
        licence = next(it for it in files.namelist() if it.endswith("dist-info/licenses/LICENSE"))
        terms = files.read(licence).decode()
    source = f"LiteLLM {wheel.name.split('-')[1]}"
    lines = [f"{key}\t{json.dumps(entries[key], separators=(',', ':'))}" for key in sorted(entries)]
    heading = f"# Written by `cargo xtask providers catalogue` from {source}: see NOTICE."
    (folder / "models.tsv").write_text("\n".join([heading, *lines, ""]), encoding="utf-8")
    credit = f"models.tsv is derived from the model map of {source}, under this licence.\n\n"
    (folder / "NOTICE").write_text(credit + terms[terms.index("MIT License") :], encoding="utf-8")
    print(f"{len(entries)} models from {source}")


if __name__ == "__main__":
    main()
