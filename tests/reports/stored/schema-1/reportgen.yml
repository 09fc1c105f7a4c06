schema: 1
title: A stored report
intended_use: To show that later releases open it.
human_checks: [The pages were read.]
images:
  reference: real.npz
  training: training.npz
  holdout: real.npz
  encoders: pixels
  candidates: [first.npz, {path: second.npz, origin: generated}]
  gates: [fid <= 5, kid <= 0.05 @ 95%, review: near_copies <= 1/100]
coverage:
  training: training.csv
  contract: broad-coverage
  candidates: {name: rings, path: [draw-1.csv, draw-2.csv]}
scm:
  kind: alphabet
  candidates: {path: letters, origin: constructed}
  gates: valid >= 95%
gallery:
  candidates: photos
  gates: licensed >= 1
synthesis:
  candidates: targets
  network: pixel
  steps: 3
