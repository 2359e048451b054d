# LiteLLM speaks Ollama's own API to the model, so all three protocols are its own translation.
model_list:
  - model_name: smollm2-tools
    litellm_params:
      model: ollama_chat/smollm2-tools
      api_base: os.environ/OLLAMA_API_BASE
