# A plan for a model card. Paths are relative to this file.
#   reportgen freeze  locks the gates, so that the card can say they came first
#   reportgen run     measures, and builds report/site
#   reportgen card    writes the card; add --update README.md for an existing one
title: Evaluation of my model
intended_use: Say what the model is for, and what it is not for.
seeds: [0]

images:
  reference: data/real          # a folder, .npz, .zip, .tar, .parquet, or torchvision:CIFAR10/test
  # training: data/train        # with a holdout set, finds samples that copy the training set
  # holdout: data/real
  candidates:
    - path: samples
      name: my-model
      origin: generated
    # Or sample from a diffusers pipeline:
    # - generator: {model: google/ddpm-cifar10-32, scheduler: ddim, steps: 10, count: 1000}
  # encoders: [inception-2015, dinov2-small]
  gates:                        # set these for your use before you look at any result
    - fid <= 30
    - recall >= 0.4
    - unreadable == 0
