project: shop
targets:
  default: {python: "scripted_target:ask", concurrency: 1}
  small: {python: "scripted_target:ask", concurrency: 1}
  drift: {python: "scripted_target:ask", concurrency: 1}
  agent: {command: sh agent.sh, keep_failed: true}
judge: {model: grader, retries: 0}
gate: {min_pass_rate: 0.3, max_reasks: 2, watch: [prompt.txt, missing/**]}
redact: ['\d{4}-\d{4}']
