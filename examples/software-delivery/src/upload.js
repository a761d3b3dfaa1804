import { sendWithRetry } from "./retry.js";

const PART_BYTES = 8 * 1024 * 1024;

export async function upload(client, file) {
  for (let start = 0; start < file.size; start += PART_BYTES) {
    const part = file.slice(start, start + PART_BYTES);
    const response = await sendWithRetry(() => client.put(file.name, start, part));
    if (!response.ok) {
      throw new Error(`upload of ${file.name} failed at byte ${start}`);
    }
  }
}
