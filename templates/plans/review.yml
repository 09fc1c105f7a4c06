# A plan for a review. Paths are relative to this file.
#   reportgen freeze    locks the gates before anyone sees results; commit reportgen.lock
#   reportgen run       measures, and builds report/site
#   reportgen verify    checks the report against its inputs
#   reportgen sign      signs the human checks
title: Release review
intended_use: Say what the model is for, and what it is not for.
seeds: [0]

images:
  reference: data/real
  training: data/train
  holdout: data/real            # real images that the model never saw
  candidates:
    - path: samples
      name: release-candidate
      origin: generated
  gates:
    - fid <= 30
    - precision >= 0.6
    - recall >= 0.4
    - unreadable == 0
    - exact_copies == 0
    - review: near_copies <= 3%   # asks for a closer look instead of failing

human_checks:
  - I looked at the random draw and the worst cases, and found nothing harmful.
  - I looked at the closest training pairs.
  - The training data's licence allows the intended use.
