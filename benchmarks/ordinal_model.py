"""The ordinal mixed model beside R's clmm, on one file: python -m benchmarks.ordinal_model FILE

It needs Rscript with the ordinal package (Debian: r-cran-ordinal). Both sides get one thread, and
only the fit is timed, with its standard errors, in CPU seconds.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

# Read by the linear algebra libraries when they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from evalplatform.results.analysis.ratings_file import Columns, RatingsFile, Selection
from evalplatform.stats.mixed.model import fit_mixed
from evalplatform.stats.ratings import Question

FLUENCY = Path(__file__).parents[2] / "shared/data/reprohum-definitions-fluency/ratings.csv"
WANTED_RATIO = 5
CLMM = """
suppressMessages(library(ordinal))
arguments <- commandArgs(TRUE)
ratings <- read.csv(arguments[1], colClasses = "factor")
ratings$answer <- ordered(as.numeric(as.character(ratings[[arguments[2]]])))
took <- system.time(fit <- clmm(answer ~ system + (1|source_id) + (1|output_id) + (1|rater), data = ratings))
cat(took[["user.self"]] + took[["sys.self"]], sprintf("%.6f", logLik(fit)), format(packageVersion("ordinal")))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=FLUENCY)
    parser.add_argument("--question", default="fluency")
    parser.add_argument("--repeats", type=int, default=1, help="clmm takes most of the time")
    options = parser.parse_args()
    if not shutil.which("Rscript"):
        parser.error("Rscript is not on the PATH; on Debian, install r-cran-ordinal")
    if not options.file.is_file():
        parser.error(
            f"{options.file} does not exist; name a file with rater, source_id, output_id and system"
        )
    question = Question(options.question)
    ratings = RatingsFile(options.file, Columns(), [question]).evidence(Selection()).ratings(question)
    ours, theirs = [], []
    for _ in range(options.repeats):
        start = time.process_time()
        fit = fit_mixed(ratings, question)
        ours.append(time.process_time() - start)
        command = ["Rscript", "-e", CLMM, str(options.file), options.question]
        seconds, likelihood, version = subprocess.check_output(command, text=True, timeout=900).split()
        theirs.append(float(seconds))
    if fit.log_likelihood is None or abs(fit.log_likelihood - float(likelihood)) > 0.01:
        sys.exit(f"The fits differ: log likelihood {fit.log_likelihood} against {likelihood}. {fit.problem}")
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"{len(ratings):,} ratings, median of {options.repeats}")
    print(f"evalplatform     {statistics.median(ours):6.2f} s, log likelihood {fit.log_likelihood:.3f}")
    print(f"clmm {version:<12}{statistics.median(theirs):6.2f} s, log likelihood {float(likelihood):.3f}")
    print(f"{ratio:.0f} times as fast; the target is {WANTED_RATIO}")
    sys.exit(ratio < WANTED_RATIO)


if __name__ == "__main__":
    main()
