/* Gives a fuzz target each file that is named, in place of libFuzzer, which needs clang. */
#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input gets a block of its own size, so that the sanitizer sees any read past its end. */
static void replay(const char *path)
{
    struct stat about;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &about)) {
        perror(path);
        exit(1);
    }
    uint8_t *input = memory_checked(malloc((size_t)about.st_size));
    LLVMFuzzerTestOneInput(input, fread(input, 1, (size_t)about.st_size, file));
    free(input);
    fclose(file);
}

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++)
        replay(paths[i]);
    printf("stat::number_of_executed_units: %d\n", count - 1);
    return 0;
}
