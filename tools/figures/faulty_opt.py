"""faulty_opt.py OPT ARGUMENT...: runs opt, and turns the first operation that it knows into another."""

import re
import subprocess
import sys

MUTATIONS = {b"add": b"sub", b"shl": b"mul", b"and": b"or", b"xor": b"and", b"icmp eq": b"icmp ne", b"fadd": b"fsub"}

run = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=False)
operation = re.compile(rb"(?m)^(  %\S+ = )(" + b"|".join(MUTATIONS) + rb")(?= )")
sys.stdout.buffer.write(operation.sub(lambda found: found[1] + MUTATIONS[found[2]], run.stdout, count=1))
sys.exit(run.returncode)
