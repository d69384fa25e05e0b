/** The scheme in lower case, if the text is meant as a URL. That of a known kind counts even with a slash missing, and a drive's letter is none. */
export function schemeOf(text: string): string | undefined {
  return /^\s*([a-z][a-z\d+.-]+(?=:\/\/)|(?:https?|s?ftp|s3|s?webhdfs)(?=:\/))/i.exec(text)?.[1]?.toLowerCase();
}

/** A URL for messages, with no credentials and no query. */
export function bareUrl(url: string): string {
  return url.replace(/(?<=:\/\/)[^/]*@|\?[^/]*=.*/gs, '');
}
