# The manual. `tebench leaderboard site` builds it together with the leaderboard's pages.
INHERIT: tebench/leaderboard/site/mkdocs.yml

nav:
  - index.md
  - Use:
      - own-method.md
      - files.md
      - results.md
      - report.md
      - stress.md
      - submitting.md
  - Benchmark:
      - metric.md
      - protocol.md
      - scenarios.md
      - suites.md
      - methods.md
  - Data:
      - datasets.md
      - packets.md
      - publishing.md
  - NTT:
      - ntt.md
      - ntt-results.md
  - Internals:
      - solver.md
      - scale.md
      - speed.md
      - architecture.md
