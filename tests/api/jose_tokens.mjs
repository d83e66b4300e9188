// Prints a JWK Set and a token for each algorithm, made by `jose`: jose_tokens.mjs FOLDER CLAIMS
import { createRequire } from "node:module";

const [folder, claims] = process.argv.slice(2);
const jose = await import(createRequire(`${folder}/`).resolve("jose"));

const keys = [];
const tokens = {};
for (const alg of ["RS256", "ES256", "EdDSA", "Ed25519"]) {
  const { publicKey, privateKey } = await jose.generateKeyPair(alg);
  keys.push({ ...(await jose.exportJWK(publicKey)), kid: alg });
  const token = new jose.SignJWT(JSON.parse(claims)).setProtectedHeader({ alg, kid: alg });
  tokens[alg] = await token.setExpirationTime("1h").sign(privateKey);
}
console.log(JSON.stringify({ keys: { keys }, tokens }));
