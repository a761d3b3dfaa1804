prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h: [{role: user, content: [{type: image_url, image_url: {url: "file:///home/a/b.png"}}]}]
expect: |
  error[input-type]: the image in turn 1 of `h` is neither an HTTP URL nor a `data:` URL
  hint: write it as data:image/jpeg;base64,…
