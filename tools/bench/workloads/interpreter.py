"""Deep C stacks in CPython: parsing, compiling, copying and serialising."""
import ast
import copy
import difflib
import inspect
import json
import pickle
import sys
import time

deadline = time.time() + float(sys.argv[1])
source = inspect.getsource(difflib)
while time.time() < deadline:
    tree = ast.parse(source)
    compile(copy.deepcopy(tree), "difflib", "exec")
    pickle.loads(pickle.dumps(tree))
    json.loads(json.dumps(ast.dump(tree).split(",")))
    list(difflib.unified_diff(source.splitlines(), ast.unparse(tree).splitlines()))
