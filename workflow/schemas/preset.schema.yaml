description: >-
  `paper` writes to results/; `quick` applies config/quick.yaml and writes to results/quick/;
  `study` runs your experiments alone, and is set by a study.yaml in the working folder.
enum: [paper, quick, study]
default: paper
