title: A report stored by 0.2.0
intended_use: To show that later releases open it, and measure the same numbers.
human_checks: [The pages were read.]
images:
  reference: real.npz
  training: training.npz
  holdout: real.npz
  encoders: pixels
  metrics: all
  candidates: [narrow.npz, {name: whole, path: [draw-1.npz, draw-2.npz], origin: generated}]
  gates: [fid <= 5, recall >= 0.2]
coverage:
  training: ../schema-1/training.csv
  development: ../schema-1/draw-2.csv
  candidates: ../schema-1/draw-1.csv
scm:
  kind: alphabet
  candidates: ../schema-1/letters
  gates: valid >= 95%
gallery:
  candidates: ../schema-1/photos
synthesis:
  candidates: ../schema-1/targets
  network: pixel
  steps: 3
