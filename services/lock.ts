const WAIT_FOR_LOCK = { realpath: false, retries: { forever: true, minTimeout: 100, maxTimeout: 500 } };

/** Waits for its turn among processes, and gives the function that ends it. */
export async function lock(path: string): Promise<() => Promise<void>> {
  // The library listens for the process's signals as soon as it is loaded.
  const lockfile = await import('proper-lockfile');
  return lockfile.lock(path, WAIT_FOR_LOCK);
}
