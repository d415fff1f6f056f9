from benchmarks.step.contest import main

main()
