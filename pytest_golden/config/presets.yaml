# Each preset has the same keys as a target in golden.config.yaml.

orchestrate:
  path: /api/orchestrate
  body: {surface: "{{surface}}", sessionId: "{{session_id}}", message: "{{question}}"}
  stream:
    text:
      - {event: content, path: delta}
      - {event: content, path: text}
      - {event: content, path: content}
      - {event: content}
    error: {event: error}

ask-ai:
  path: /api/chat
  body: {message: "{{question}}", thread_id: "{{session_id}}", traceScope: eval, cacheMode: bypass}
  stream:
    text:
      - {event: token, path: text}
      - {event: message, path: text}
      # The server resends the complete answer on each retry of the Writer agent.
      - {event: agent_step, when: agent == 'Writer', path: "''", draft: true}
    done: {event: done}
    error: {event: error, path: message}
    sources: {event: sources, path: "[].not_null(url, slug)", replace: true}
    steps: {event: agent_step}
    cached: {event: done, path: cached}
    usage: {event: done, path: usage}
    conversation_id: {event: done, path: thread_id}

openai:
  path: /v1/chat/completions
  body:
    model: "{{model}}"
    messages: "{{messages}}"
    stream: true
    stream_options: {include_usage: true}
  stream:
    text: {path: "choices[0].delta | content || refusal || `null`"}
    # A compatible server may omit either finish_reason or [DONE].
    done: {when: "choices[0].finish_reason || @ == '[DONE]'"}
    error:
      - {event: error}
      - {when: error || object == 'error', path: error.message}
      - {when: "choices[0].finish_reason | @ && contains(['error', 'abort'], @)"}
    truncated:
      when: choices[0].finish_reason | @ && contains(['length', 'content_filter'], @)
      path: choices[0].finish_reason
    tool_calls:
      - path: >-
          choices[0].delta.tool_calls[].{id: id, index: index,
          name: function.name, arguments: function.arguments}
      - path: choices[0].delta.function_call
    usage: {path: "usage.{input: prompt_tokens, output: completion_tokens}"}

openai-responses:
  path: /v1/responses
  body: {model: "{{model}}", input: "{{messages}}", stream: true}
  stream:
    text:
      when: type == 'response.output_text.delta' || type == 'response.refusal.delta'
      path: delta
    done: {when: type == 'response.completed'}
    error:
      - {event: error, path: message || error.message}
      - {when: type == 'error' || error, path: message || error.message}
      - {when: type == 'response.failed', path: response.error.message}
    truncated:
      when: type == 'response.incomplete' || response.status == 'incomplete'
      path: response.incomplete_details.reason
    sources:
      when: type == 'response.output_text.annotation.added'
      path: annotation.url || annotation.filename
      distinct: true
      if_absent: unreported
    tool_calls:
      when: >-
        type == 'response.output_item.done'
        && (ends_with(item.type, '_call') || item.type == 'mcp_approval_request')
      path: "item.{name: name || type, arguments: not_null(arguments, input, action)}"
    usage: {path: "response.usage.{input: input_tokens, output: output_tokens}"}
    conversation_id: {when: type == 'response.completed', path: response.id}

anthropic:
  path: /v1/messages
  headers: {anthropic-version: "2023-06-01"}
  body: {model: "{{model}}", max_tokens: 4096, messages: "{{messages}}", stream: true}
  stream:
    text: {when: delta.type == 'text_delta', path: delta.text}
    done: {when: type == 'message_stop'}
    error:
      - {event: error, path: error.message}
      - {when: type == 'error', path: error.message}
    truncated:
      when: >-
        delta.stop_reason | @ &&
        contains(['max_tokens', 'model_context_window_exceeded', 'pause_turn', 'refusal'], @)
      path: delta.stop_reason
    sources:
      path: delta.citation | url || source || document_title
      distinct: true
      if_absent: unreported
    tool_calls:
      - when: content_block && ends_with(content_block.type, 'tool_use')
        path: >-
          {id: content_block.id, index: index,
          name: content_block.name, arguments: content_block.input}
      - when: delta.type == 'input_json_delta'
        path: "{index: index, arguments: delta.partial_json}"
    usage: {path: "(message.usage || usage).{input: input_tokens, output: output_tokens}"}

vercel-ai:
  path: /api/chat
  body: {id: "{{session_id}}", messages: "{{messages}}", trigger: submit-message}
  message: {id: "message-{{number}}", role: "{{role}}", parts: [{type: text, text: "{{text}}"}]}
  stream:
    text: {when: type == 'text-delta', path: delta}
    # [DONE] also follows an aborted stream.
    done: {when: type == 'finish'}
    error:
      when: type == 'error' || type == 'abort' || finishReason == 'error'
      path: errorText || reason
    truncated:
      when: finishReason == 'length' || finishReason == 'content-filter'
      path: finishReason
    mark: {when: type == 'start-step' || type == 'finish-step'}
    rewind: {when: type == 'reset-step'}
    # A server sends sources only if sendSources is enabled.
    sources:
      when: type == 'source-url' || type == 'source-document'
      path: url || filename || title
      if_absent: unreported
    tool_calls:
      when: toolName
      path: "{id: toolCallId, name: toolName, arguments: input}"

dify:
  path: /v1/chat-messages
  body:
    query: "{{question}}"
    inputs: {}
    response_mode: streaming
    user: "{{session_id}}"
    conversation_id: "{{conversation_id}}"
  stream:
    text:
      - {when: event == 'message', path: answer}
      # Some agent apps end with a `message` event that contains the complete answer.
      - {when: event == 'agent_message', path: answer, draft: true}
      - {when: event == 'message_replace', path: answer, replace: true}
      - {when: event == 'text_chunk', path: data.text}
      - {when: event == 'text_replace', path: data.text, replace: true}
    # A chatflow has both events, and only message_end has its sources.
    done: {when: "event == 'message_end' || (event == 'workflow_finished' && !conversation_id)"}
    error:
      - {when: event == 'error', path: message}
      - when: event == 'workflow_finished' && contains(['failed', 'stopped'], data.status)
        path: data.error
    truncated: {when: event == 'workflow_paused', path: event}
    # An app with citations disabled sends an empty list, or none.
    sources:
      when: metadata.retriever_resources
      path: metadata.retriever_resources[].document_name
      distinct: true
      if_absent: unreported
    passages:
      when: metadata.retriever_resources
      path: metadata.retriever_resources[].content
      if_absent: unreported
    steps:
      when: event == 'node_finished'
      path: "data.{title: title, type: node_type, status: status}"
      if_absent: unreported
    # agent_thought is resent on each update. `tool` is ;-separated, and `tool_input` is keyed by name.
    tool_calls:
      - when: >-
          event == 'agent_thought' && tool &&
          (contains(tool, ';') || starts_with(to_string(tool_input), join('', ['{"', tool, '":'])))
        path: "items(from_json(to_string(tool_input)))[*].{name: [0], arguments: [1]}"
        distinct: true
        if_absent: unreported
      - when: event == 'agent_thought'
        path: "[{name: tool, arguments: tool_input}][?name]"
        distinct: true
        if_absent: unreported
    usage: {path: "metadata.usage.{input: prompt_tokens, output: completion_tokens}"}
    conversation_id: {path: conversation_id}

ollama:
  path: /api/chat
  body: {model: "{{model}}", messages: "{{messages}}", stream: true}
  stream:
    framing: ndjson
    text: {path: "message.content || response || `null`"}
    done: {when: done}
    error: {path: error}
    truncated: {when: done_reason == 'length', path: done_reason}
    tool_calls: {path: "message.tool_calls[].function.{name: name, arguments: arguments}"}
    usage: {when: done, path: "{input: prompt_eval_count, output: eval_count}"}
