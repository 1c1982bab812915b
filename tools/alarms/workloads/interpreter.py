"""Fixed work for CPython: hundreds of functions, a garbage collector and randomised hashes."""

import json
import re

records = [{"id": i, "name": f"item-{i * 7919 % 10007}"} for i in range(20000)]
for _ in range(5):
    text = json.dumps(records)
    records = sorted(json.loads(text), key=lambda record: str(record["name"]))
    words = {word: len(word) for word in re.findall(r"[a-z]+-\d+", text)}
