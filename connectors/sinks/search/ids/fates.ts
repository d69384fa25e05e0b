// What a note can say of an id.

/** Followed by the record's unit, its row's `seq`, and which of that row's records it is. */
export const WRITTEN = 0;
export const UNCHANGED = 1;
/** The index held it when the run began. Followed by the hash of its content. */
export const HELD = 2;
export const REJECTED = 3;
/** It is to be sent again. Followed by the record's place, as `WRITTEN` is. */
export const WANTED = 4;
export const RESENT = 5;
/** The engine has committed what was sent. */
export const FOUND = 6;
/** A record has this content, of several that the index held under the hash. Followed by the content's hash. */
export const KEPT = 7;
/** A document that the index held was made from a row whose key is not its id. Followed by the key's hash. */
export const MADE_FROM = 8;
/** As `WRITTEN`, of a record that deletes its document. */
export const DELETED = 9;
/** Some record deletes it, and the index had it when the run began. Followed by its first record's unit and `seq`. */
export const EXISTED = 10;
