import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [{ ignores: ["dist"] }, js.configs.recommended, ...typescript.configs.strict];
