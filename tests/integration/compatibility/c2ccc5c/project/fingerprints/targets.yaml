# The only item is skipped, so no target is called.
project: fingerprints
judge: none
targets:
  url: {url: "http://127.0.0.1:9"}
  url-path: {url: "http://localhost:9/chat?a=1"}
  path: {url: "http://127.0.0.1:9", path: /chat}
  orchestrate: {url: "http://127.0.0.1:9", preset: orchestrate}
  ask-ai: {url: "http://127.0.0.1:9", preset: ask-ai}
  openai: {url: "http://127.0.0.1:9", preset: openai, model: m}
  openai-responses: {url: "http://127.0.0.1:9", preset: openai-responses, model: m}
  anthropic: {url: "http://127.0.0.1:9", preset: anthropic, model: m}
  vercel-ai: {url: "http://127.0.0.1:9", preset: vercel-ai}
  dify: {url: "http://127.0.0.1:9", preset: dify}
  ollama: {url: "http://127.0.0.1:9", preset: ollama, model: m}
  custom:
    url: http://127.0.0.1:9/{{item_id}}
    method: PUT
    headers: {X-Team: a}
    cookies: {a: b}
    auth: {command: echo token, timeout: 5}
    body: {prompt: "{{question}}"}
    extra_body: {a: 1}
    message: {text: "{{text}}"}
    stream: {framing: ndjson, text: {path: words}}
    concurrency: 2
    timeout: 5
    retries: 0
  python: {python: "scripted_target:ask"}
  asgi: {asgi: "scripted_target:app", path: /chat}
  command: {command: echo a, input: stdin, env: TZ, keep_failed: true}
