"""Views of a folder of models for training:  python make_dataset.py MODELS OUTPUT [SCHEDULER]"""

import sys

import rastrum

models, output, *scheduler = sys.argv[1:]
report = rastrum.dataset(models, output, views=24, format="bop", size=(640, 480), client=next(iter(scheduler), None))
print(f"{report.written} written, {report.skipped} already there")
for message in report.failed.values():
    print(message, file=sys.stderr)
sys.exit(bool(report.failed))
