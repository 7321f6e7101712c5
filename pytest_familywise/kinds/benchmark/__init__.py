from .kind import Benchmark as Benchmark
