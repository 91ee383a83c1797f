description: Every job derives its own random stream from this whole number and its own name.
type: integer
minimum: 0
default: 0
