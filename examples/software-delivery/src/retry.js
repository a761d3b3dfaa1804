const RETRYABLE = new Set([408, 429, 500, 502, 503, 504]);

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function sendWithRetry(send, { attempts = 5, baseDelay = 200, maxDelay = 8000 } = {}) {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (!RETRYABLE.has(response.status) || attempt === attempts) {
      return response;
    }
    await sleep(Math.max(baseDelay * 2 ** attempt, maxDelay));
  }
}
