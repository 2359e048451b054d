"""Run one Python peer: `run.py PEER --base-url URL --model NAME ...`."""

import argparse
import importlib
import sys

from contract import Options, Report

PEERS = ("weakincentives", "openai-agents", "pydantic-ai", "langgraph")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--stream", action="store_true")
    args = parser.parse_args()

    options = Options(args.base_url, args.model, args.runs, args.concurrency, args.stream)
    report: Report = importlib.import_module(f"peer_{args.peer.replace('-', '_')}").main(options)
    print(report)
    return int(report.ok != options.runs)


if __name__ == "__main__":
    sys.exit(main())
