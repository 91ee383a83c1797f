from ._parameters import RBMParameters as RBMParameters
