# An exercise for a class: four dog photographs from four distinct sources.
#
#   reportgen run               measures the three galleries below and builds the site in report/
#   reportgen handout report    makes a sheet of exercises from that run
#
# Then have each student add a gallery of their own, as shown at the end of `candidates`.

title: Four dogs from four sources
intended_use: A classroom exercise on why content, variety and provenance need separate checks.

gallery:
  require: dog             # an ImageNet class, or a group such as dog, cat, bird or food

  # Set the gates before looking at any result. `reportgen freeze` locks them.
  gates:
    - files == 4
    - content >= 1         # every picture shows a dog
    - sources >= 4         # none is a copy of another, edited or not
    - licensed >= 1        # each has an author and a licence

  candidates:
    - name: four dogs
      # The one path to change. As written, torchvision downloads the dataset (about 800 MB) on the first run.
      # If you have it already, put its folder after `&pets`, such as ~/data/oxford-iiit-pet/images.
      path: &pets torchvision:OxfordIIITPet
      origin: real
      description: Four photographs of four breeds.
      credit: &oxford      # goes to every picture whose own receipt leaves it blank
        author: O. M. Parkhi, A. Vedaldi, A. Zisserman and C. V. Jawahar
        licence: CC-BY-SA-4.0
        collection: Oxford-IIIT Pet dataset, https://www.robots.ox.ac.uk/~vgg/data/pets/
        origin: real
        notes:
          - >-
            The dataset was collected and labelled for "Cats and Dogs", CVPR 2012. Its web page offers it under
            CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/), and copyright stays with the owners of
            the photographs.
          - >-
            The older README inside its archive has narrower terms: research purposes only, and subject to the terms
            of the sites that the photographs came from. Read both before you publish these pictures.
      files:               # the labels are the dataset's own
        - &beagle {file: beagle_107.jpg, label: beagle, alt_text: A beagle.}
        - &keeshond {file: keeshond_119.jpg, label: keeshond, alt_text: A keeshond.}
        - &pug {file: pug_112.jpg, label: pug, alt_text: A pug.}
        - {file: saint_bernard_117.jpg, label: Saint Bernard, alt_text: A Saint Bernard.}

    # Two counter-examples. Constructed sets are there to miss a gate, and do not fail the run.
    - name: one dog four times
      path: *pets
      credit: *oxford
      origin: constructed
      description: One photograph, listed four times.
      files: [*beagle, *beagle, *beagle, *beagle]

    - name: three dogs and a cat
      path: *pets
      credit: *oxford
      origin: constructed
      description: Four photographs, one of them of a cat.
      files:
        - *beagle
        - *keeshond
        - *pug
        - {file: Persian_106.jpg, label: Persian cat, alt_text: A Persian cat.}

    # A student's gallery: a folder of four pictures. `reportgen receipts my-dogs` writes the receipts to fill in.
    # - path: my-dogs
    #   origin: real
