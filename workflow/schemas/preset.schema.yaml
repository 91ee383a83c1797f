description: "`paper` writes to results/; `quick` applies config/quick.yaml and writes to results/quick/."
enum: [paper, quick]
default: paper
