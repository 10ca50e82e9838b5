"""How often a model answers rightly from GAM's context, as judged by a model.

    python -m benchmarks.answers locomo10.json --model gpt-6-luna [--base-url URL]

Any OpenAI-compatible server will do; its key is `OPENAI_API_KEY`. Each question costs two calls.
"""

import argparse
import json
import os
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from openai import OpenAI

from benchmarks import harness
from benchmarks.corpus import store
from benchmarks.datasets import load
from benchmarks.harness import Client, print_table

ANSWERING = (
    "Answer the question in a sentence, from the dated memories in the JSON. Work out relative"
    " dates from the date of the memory. If the memories do not tell, say so."
)
JUDGING = (
    "The JSON has a question, its reference answer and a candidate answer. Reply with the one word"
    " RIGHT if the candidate gives the same facts as the reference, and WRONG if it does not."
)


def main(options):
    llm = OpenAI(base_url=options.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    def ask(model, instructions, **data):
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        reply = llm.chat.completions.create(model=model, messages=messages)
        return reply.choices[0].message.content or ""

    verdicts = defaultdict(list)
    with harness.gam() as gam:
        client = Client(gam.url)
        for history in load(options.data)[: options.histories]:
            owner = {"owner_id": history.name}
            store(gam, [turn | owner for turn in history.turns])
            for asked in history.questions[:: options.every]:
                body = owner | {"query": asked.text, "max_tokens": options.max_tokens}
                memories = client.post("/research", body)["formatted_context"]
                answer = ask(options.model, ANSWERING, memories=memories, question=asked.text)
                verdict = ask(
                    options.judge or options.model,
                    JUDGING,
                    question=asked.text,
                    reference=asked.answer,
                    candidate=answer,
                )
                for kind in ("all", asked.kind):
                    verdicts[kind].append(verdict.strip(" *\n").upper().startswith("RIGHT"))
    rows = [[kind, len(right), f"{fmean(right):.3f}"] for kind, right in sorted(verdicts.items())]
    print_table(["kind", "questions", "judged right"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--model", required=True)
    parser.add_argument("--judge", help="the judging model, if not the same")
    parser.add_argument("--base-url")
    parser.add_argument("--max-tokens", type=int, default=2_000, help="the context's size")
    parser.add_argument("--histories", type=int, help="only the first N histories")
    parser.add_argument("--every", type=int, default=1, help="only every Nth question")
    main(parser.parse_args())
