name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
          server-id: central
          server-username: CENTRAL_USERNAME
          server-password: CENTRAL_PASSWORD
      - name: Check that the tag names a release, and the POM's
        run: |
          version=$(mvn -B -q help:evaluate -Dexpression=project.version -DforceStdout)
          if [[ $GITHUB_REF_NAME != "v$version" || $version == *-SNAPSHOT ]]; then
            echo "The tag is $GITHUB_REF_NAME, but pom.xml has the version $version." >&2
            exit 1
          fi
      - name: Sign, and upload to Maven Central
        run: mvn -B -ntp -Prelease -DskipTests deploy
        env:
          CENTRAL_USERNAME: ${{ secrets.CENTRAL_USERNAME }}
          CENTRAL_PASSWORD: ${{ secrets.CENTRAL_PASSWORD }}
          MAVEN_GPG_KEY: ${{ secrets.GPG_KEY }}
          MAVEN_GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
      - name: Draft the GitHub release
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/verbs4j-*.jar
        env:
          GH_TOKEN: ${{ github.token }}
